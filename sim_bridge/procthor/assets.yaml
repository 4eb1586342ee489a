# Which of our models stands in for each of ProcTHOR's assets. The first pattern that is found in
# the asset's name, in lower case, decides. An asset that matches none is left out.
#
#   role: a key of furniture/catalogue.yaml, or picture.
#   stands: wall if it is pushed back against a wall that is near; hung if it hangs on one.
#   seat: things lie on it lower than its highest point. In any other, low things are inside it.
- {pattern: "dog_bed|bed_?sheet"}
- {pattern: "armchair", role: armchair, seat: true}
- {pattern: "office_chair", role: office chair, seat: true}
- {pattern: "chair", role: chair, seat: true}
- {pattern: "sofa", role: sofa, stands: wall, seat: true}
- {pattern: "(^|_)bed(_|$)", role: bed, stands: wall, seat: true}
- {pattern: "desk_lamp", role: table lamp}
- {pattern: "floor_lamp", role: floor lamp}
- {pattern: "(^|_)desk(_|$)", role: desk, stands: wall, seat: true}
- {pattern: "dining_table", role: dining table}
- {pattern: "coffee_table", role: coffee table}
- {pattern: "side_table", role: nightstand, stands: wall}
- {pattern: "tv_stand", role: tv stand, stands: wall}
- {pattern: "dresser", role: chest of drawers, stands: wall}
- {pattern: "shelving_unit", role: bookshelf, stands: wall}
- {pattern: "^countertop", role: base cabinet, stands: wall}
- {pattern: "^fridge", role: refrigerator, stands: wall}
- {pattern: "^sink", role: sink, stands: wall}
- {pattern: "^toilet(_[0-9]+)?$", role: toilet, stands: wall}
- {pattern: "^bathtub", role: bathtub, stands: wall}
- {pattern: "washing_machine", role: washing machine, stands: wall}
- {pattern: "clothes_dryer", role: washing machine, stands: wall}
- {pattern: "laundry_hamper", role: laundry basket}
- {pattern: "^bin_|garbage_bin", role: trash can}
- {pattern: "stool", role: stool}
- {pattern: "television", role: television, stands: hung}
- {pattern: "wall_decor", role: picture, stands: hung}
- {pattern: "bath_towel", role: towel, stands: hung}
- {pattern: "houseplant", role: plant}
- {pattern: "laptop", role: laptop}
- {pattern: "microwave", role: microwave}
- {pattern: "toaster", role: toaster}
- {pattern: "coffee_machine", role: coffee maker}
- {pattern: "^pot_", role: cooking pot}
- {pattern: "(^|_)(mug|cup)_", role: mug}
- {pattern: "(^|_)bowl_", role: bowl}
- {pattern: "vase", role: vase}
- {pattern: "(^|_)book_", role: book}
- {pattern: "wine_bottle", role: wine bottle}
- {pattern: "teddy_bear", role: teddy bear}
