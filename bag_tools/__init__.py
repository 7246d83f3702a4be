"""The `ovood` command: runs the pipeline on recordings, and scores what it found."""
