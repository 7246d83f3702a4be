"""Labels every pixel as anomalous, road or hidden, and cuts objects out of the anomaly map.

It needs nothing of the detector, so it can work beside any of them.
"""
