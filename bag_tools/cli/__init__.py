"""One module per command. Each imports its libraries only when it runs, so help is quick."""

from bag_tools.cli.app import main

__all__ = ["main"]
