# Things that turn up on roads, from kind to name. The learned prompt takes the best of these
# names as one of its cues.
animal:
  livestock: [cow, calf, bull, ox, buffalo, sheep, lamb, goat, pig, horse, pony, donkey, mule, camel, llama, yak]
  pet: [dog, puppy, cat, rabbit]
  wild mammal: [deer, elk, moose, reindeer, antelope, boar, fox, wolf, coyote, bear, badger, raccoon, skunk, hedgehog, squirrel, hare, kangaroo, monkey, elephant, rhinoceros, hippopotamus, giraffe, zebra, lion, leopard, bison, armadillo, porcupine, rat]
  bird: [goose, duck, swan, chicken, turkey, pheasant, peacock, pigeon, crow, seagull, ostrich, stork, vulture]
  reptile: [turtle, snake, lizard, crocodile]
road works equipment:
  cone: [traffic cone, orange pylon]
  barrier: [road barrier, barricade, concrete block, sawhorse, traffic drum, sandbag, warning triangle]
  tool: [ladder, shovel, broom, wheelbarrow, toolbox, rake, hose, cable drum, generator]
  machine: [excavator, bulldozer, forklift, road roller, tractor, cement mixer, lawn mower]
cargo:
  container: [cardboard box, crate, wooden box, plastic box, parcel, barrel, bucket, basket, canister, gas cylinder, tub, pot, cooler, tin can]
  bag: [sack, plastic bag, garbage bag, shopping bag, suitcase, duffel bag]
  building material: [pallet, plank, wooden beam, pipe, brick, cinder block, metal sheet, foam block, roll of carpet, tarpaulin, coil of rope]
  farm load: [hay bale, bundle of sticks, pumpkin, watermelon]
household item:
  furniture: [chair, stool, table, sofa, mattress, cabinet, drawer, pillow]
  appliance: [refrigerator, washing machine, television, microwave, fan, lamp]
  clothing: [shoe, boot, hat, helmet, blanket, towel, glove]
  litter: [bottle, cup, carton, paper roll, umbrella, book, watering can, vase]
toy:
  ball: [football, basketball, beach ball, balloon]
  plaything: [stuffed toy, teddy bear, doll, toy car, ride-on toy, toy truck, skateboard, sled, kick scooter]
vehicle part:
  wheel part: [loose tire, spare tire, hubcap, shredded tire]
  body part: [muffler, exhaust pipe, detached bumper, roof box, car battery]
natural debris:
  rock: [stone, boulder, pile of rocks, rubble, lump of ice]
  wood: [log, tree stump, fallen branch, fallen tree, firewood]
  heap: [pile of sand, pile of snow, pile of garbage]
unusual vehicle:
  cart: [handcart, horse carriage, ox cart, shopping cart, stroller, wheelchair, rickshaw]
  towed load: [boat, caravan, small airplane, jet ski, golf cart]
