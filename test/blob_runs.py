"""For tests of what is made from a run: a drive with exact truth, and a reviewer's labels."""

from fakes import scene

from bag_tools.runs.folder import Run
from bag_tools.runs.verdicts.journal import Subject
from bag_tools.runs.verdicts.store import Store
from bag_tools.synthetic.bag import write_bag
from bag_tools.synthetic.drive import Drive, Obstacle
from bag_tools.synthetic.truth import moments
from ovood_ros.geometry.camera import Calibration
from ovood_ros.geometry.vehicle import Mount

APPROACH = Drive(
    obstacles=(Obstacle("carton", 1, 1, (22, 1)), Obstacle("cone", 1, 1, (24, -2))),
    duration_s=1.2,
    calibration=Calibration((320, 180), (300.0, 300.0), (159.5, 89.5)),
    mount=Mount(1.4, 0.05, yaw_rad=0.02, x_m=2),
)
FIRST_VISIBLE = 3


def write_approach(path):
    """The carton is red from `FIRST_VISIBLE`, and the cone never. Returns the truth's path."""
    pictures = (
        (scene(*[(box, 0.6)] * (index >= FIRST_VISIBLE), seed=index), moment)
        for index, moment in enumerate(moments(APPROACH))
        for box in [tuple(map(round, moment.objects[0].box_xyxy))]
    )
    return write_bag(APPROACH, path, pictures=pictures)


def judge(run, *verdicts):
    """Fills in events.csv, from event 1 on."""
    rows = "".join(f"{number},{verdict}\n" for number, verdict in enumerate(verdicts, 1))
    (run / "events.csv").write_text(f"event,verdict\n{rows}")


def draw(run, index, box_xyxy, origin="drawn", real=True):
    opened = Run(run)
    box = Subject(origin=origin, source=opened.sources[0].name, index=index, box_xyxy=box_xyxy)
    with Store(opened).changing() as decisions:
        decisions[box.key] = box.judged(real, 1)
