# What an ordinary street holds. The learned prompt weighs the best name of each group as a cue.
vehicle: [car, parked car, van, truck, bus, taxi, motorcycle, bicycle, tram, trailer, crowd]
person: [person, pedestrian, man, woman, child, cyclist, motorcyclist]
part: [car wheel, spare tire, hubcap, shoe, hat, helmet, headlight, tail light, license plate, side mirror, windshield, car window, car door, car hood, bicycle wheel, leg, foot, head, arm, jacket, trousers, backpack, handbag]
furniture: [traffic sign, signboard, traffic light, pole, street lamp, bollard, post, fence, railing, guardrail, trash bin, bench, mailbox, fire hydrant, parking meter, bus stop, billboard, flowerpot, utility box]
scenery: [building, house, window, door, wall, roof, chimney, tree, tree trunk, bush, hedge, grass, plant, flower, hill, sky, cloud, bridge]
surface: [road, street, asphalt, paving, lane marking, white line, painted arrow, bike lane marking, crosswalk, manhole cover, storm drain, shadow, puddle, crack, stain, sidewalk, curb, leaves, text]
object: [object, thing, item, obstacle, an object on the ground, something lying on the road, debris]
