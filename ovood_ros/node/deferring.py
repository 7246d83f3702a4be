"""Sets parameters on the worker's thread, so that the executor goes on while prompts are encoded.

The reply still waits for the outcome, so a refused prompt is reported to whoever set it.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from rcl_interfaces.srv import SetParameters, SetParametersAtomically
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.node import Node
from rclpy.task import Future

from ovood_ros.node.worker import Worker


def defer_parameter_changes(node: Node, worker: Worker) -> None:
    # In the node's default group, a waiting callback would hold back every other one.
    group = MutuallyExclusiveCallbackGroup()
    for service in node.services:
        if service.srv_type in (SetParameters, SetParametersAtomically):
            group.add_entity(service)
            service.callback_group = group
            service.callback = partial(_on_worker, node, worker, service.callback)


async def _on_worker(
    node: Node, worker: Worker, answer: Callable[[Any, Any], Any], request: Any, response: Any
) -> Any:
    if any(parameter.name == "use_sim_time" for parameter in request.parameters):
        return answer(request, response)  # It makes the clock jump, which the executor handles.
    executor, done = node.executor, Future()
    job = worker.submit(partial(answer, request, response))
    job.add_done_callback(lambda _: executor.create_task(done.set_result, None))
    await done
    return job.result()
