from ovood_ros.node.inclusion import Inclusion, calling_action
from ovood_ros.node.launching import ARGUMENTS

DEFAULTS = {name: default for name, (default, _) in ARGUMENTS.items()}
NAV2 = {"params_file": "nav2.yaml", "autostart": "false", "namespace": "nav", "map": "town.yaml"}


def included(before, **passed):
    """The arguments taken, and what is left, after launch has set those passed and the defaults."""
    configurations = DEFAULTS | before | passed
    return Inclusion(passed.keys(), before, alone=False).take(configurations), configurations


def test_the_arguments_of_an_earlier_file_are_neither_taken_nor_changed():
    assert included(NAV2) == (DEFAULTS, NAV2)
    assert included(NAV2, params_file="own.yaml") == (DEFAULTS | {"params_file": "own.yaml"}, NAV2)


def test_a_later_file_finds_neither_what_was_passed_nor_a_default():
    assert included({}, namespace="front") == (DEFAULTS | {"namespace": "front"}, {})


def test_what_is_left_to_other_files_is_named():
    assert Inclusion(["namespace"], NAV2, alone=False).not_passed == ["autostart", "params_file"]


def test_the_innermost_action_of_a_kind_is_the_caller():
    class Include:
        def execute(self, context, inner=None):
            return inner.execute("inner") if inner else calling_action(Include)

    inner = Include()
    assert Include().execute("outer", inner) == (inner, "inner")
    assert calling_action(Include) is None
