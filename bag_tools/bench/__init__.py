"""Times the pipeline beside the stock library: `ovood bench`."""
