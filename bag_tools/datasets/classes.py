"""The names of classes in labels, and which of them are road users."""

PEOPLE = {"person", "rider"}
VEHICLES = {"bicycle", "motorcycle", "tricycle", "car", "van", "truck", "bus", "tram", "train"}
ROAD_USERS = PEOPLE | VEHICLES
SYNONYMS = {
    "pedestrian": "person",
    "cyclist": "rider",
    "bike": "bicycle",
    "motor": "motorcycle",
    "motorbike": "motorcycle",
}


def class_of(name: str) -> str:
    """One spelling for the truth's classes and the detector's labels."""
    name = name.lower().strip()
    return SYNONYMS.get(name, name)
