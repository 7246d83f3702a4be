"""Renders the tutorial's recording: `python docs/make_bag.py FOLDER`.

FOLDER/drive is a bag of one camera, tf and odometry, and FOLDER/labels/truth.json has its boxes.
"""

import argparse
from pathlib import Path

from bag_tools.synthetic.bag import write_bag
from bag_tools.synthetic.scenarios import DEMO

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder that does not exist")
    folder = parser.parse_args().folder
    if folder.exists():
        parser.error(f"{folder} exists already")
    (folder / "labels").mkdir(parents=True)
    write_bag(DEMO, folder / "drive").rename(folder / "labels/truth.json")
