# What words_and_crops.py needs to know beyond the datasets' own labels. All of it is model-labelled.

# The kinds of the labelled objects. An entry is the start of a frame's name, and after a dot the
# row of one object. An entry with a row takes precedence.
kinds:
  stuffed toy: [validation_1, validation_2, validation_3, validation_4, validation_5]
  garden gnome: [validation_6, validation_7, validation_8]
  umbrella: [validation_9.0, validation_10.0, validation_11.0]
  bucket: [validation_9, validation_10, validation_11, validation_20]
  watering can: [validation_12, validation_13, validation_14]
  ball: [validation_15, validation_16, validation_17, validation_18, validation_20.2]
  dog: [validation_21, validation_22, validation_23, validation_24, validation_25, validation_26, validation_27, validation_28, validation_29, validation_30]
  cow: [animals01, animals02, animals04, animals05, animals07, animals10, animals13]
  sheep: [animals06, animals08, animals14, animals24]
  zebra: [animals03, animals29]
  horse: [animals15, animals19, animals26, vehicle03]
  donkey: [animals16, animals21]
  bird: [animals11, animals18]
  boar: [animals12, animals20]
  traffic cone: [cones01, cones02, cones03, cones04, cones05, cones06, vehicle02.1, vehicle02.2, vehicle02.3]

# The two manhole covers in frames of dog_on_road.mp4, counted from 0.
manhole covers:
  8: [[636, 580, 795, 615], [969, 596, 1143, 635]]
  12: [[651, 711, 845, 761], [1062, 742, 1292, 803]]
  16: [[607, 871, 882, 963], [1182, 939, 1521, 1071]]

# Striped upright panels (beacons) and fence-like barriers in streets/gtsdb. The farthest are left out.
road works:
  "00029":
    beacon: [[908, 500, 968, 688], [872, 512, 912, 634]]
    barrier: [[1048, 512, 1360, 748]]
  "00047":
    beacon: [[936, 480, 1000, 716], [798, 502, 834, 644]]
  "00129":
    beacon: [[992, 440, 1076, 736]]
    barrier: [[736, 496, 848, 552], [1064, 504, 1360, 724]]
  "00132":
    beacon: [[1052, 438, 1150, 780], [770, 472, 812, 616], [690, 482, 714, 556]]
    barrier: [[0, 458, 120, 660], [1150, 504, 1360, 652], [352, 480, 484, 550]]
  "00161":
    beacon: [[918, 476, 956, 616], [786, 484, 812, 564], [726, 486, 744, 544]]
  "00162":
    beacon: [[892, 450, 952, 656]]
    barrier: [[220, 484, 960, 522]]
  "00185":
    beacon: [[998, 488, 1050, 682]]
  "00253":
    beacon: [[1098, 444, 1156, 660]]
  "00334":
    beacon: [[384, 526, 444, 732], [678, 526, 710, 640], [1234, 534, 1288, 728], [1168, 526, 1202, 644], [1142, 522, 1168, 618], [1076, 520, 1098, 602]]
    barrier: [[204, 534, 596, 610]]
  "00465":
    beacon: [[1146, 584, 1216, 800], [942, 590, 986, 744], [926, 596, 948, 708]]
    barrier: [[1014, 610, 1360, 800]]
  "00579":
    beacon: [[14, 532, 90, 800], [124, 534, 176, 724], [1166, 500, 1236, 796]]
  "00589":
    beacon: [[230, 480, 292, 684], [330, 492, 366, 596]]
