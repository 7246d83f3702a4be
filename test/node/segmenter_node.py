"""The real node around the blob detector and the segmenter that has no model."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from anomaly_maps import segmented
from fakes import BlobDetector

from ovood_ros.node.main import main
from ovood_ros.pipeline import Pipeline

if __name__ == "__main__":
    Pipeline.process = segmented
    main(BlobDetector())
