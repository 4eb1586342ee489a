# Common sense about homes, model-labelled. A question may name things that are not here.
#
# rooms: other names for each kind of room, and how common it is.
# things:
#   size   the range of its longest side, m
#   tall   the range of its height, m, where that is narrow
#   color  the colour that nearly all have
#   in     the chance that a room of each kind holds one; "any" covers the kinds not listed
#   also   other names for it
#   is     the more general names that cover it
#   flat   it lies on the floor, where depth cannot tell it apart
#   fixed  it is built in or plumbed in, so it is still where it was last seen
#   state  where its state shows, if not on its front: "top" needs a camera that is above it
#   holds  things are put on it
#   base   the range of heights at which its underside lies, m; on the floor if absent
rooms:
  living room: {share: 1.0, also: [lounge, sitting room, family room, livingroom, living area, tv room, den, front room, lounge room]}
  kitchen: {share: 1.0, also: [kitchenette, kitchen area]}
  bedroom: {share: 1.3, also: [bed room, master bedroom, guest room, guest bedroom]}
  bathroom: {share: 1.0, also: [bath room, restroom, washroom, toilet, lavatory, wc, loo]}
  dining room: {share: 0.5, also: [dining area, diningroom]}
  office: {share: 0.5, also: [study, home office, workroom]}
  hallway: {share: 0.4, also: [hall, corridor, entryway, foyer, entrance, entrance hall]}
  laundry room: {share: 0.2, also: [laundry, utility room]}
  gym: {share: 0.03, also: [home gym, exercise room]}
  garage: {share: 0.03, also: []}
things:
  sofa: {size: [1.3, 3.6], tall: [.65, 1.1], in: {living room: .97, office: .06, bedroom: .04, any: .01}, also: [couch, settee, loveseat], holds: true}
  armchair: {size: [.65, 1.25], tall: [.65, 1.2], in: {living room: .6, bedroom: .25, office: .25, any: .04}, also: [arm chair, easy chair], is: [chair], holds: true}
  chair: {size: [.6, 1.25], tall: [.7, 1.2], in: {dining room: .97, kitchen: .45, office: .6, living room: .25, bedroom: .25, any: .04}, also: [dining chair], holds: true}
  office chair: {size: [.7, 1.35], tall: [.8, 1.35], in: {office: .85, bedroom: .15, living room: .08, any: .01}, also: [desk chair, swivel chair, task chair], is: [chair]}
  stool: {size: [.35, 1.0], tall: [.3, 1.0], in: {kitchen: .3, any: .1}, also: [bar stool, barstool], holds: true}
  bench: {size: [.8, 2.0], in: {hallway: .3, gym: .5, any: .05}, holds: true}
  coffee table: {size: [.6, 1.5], tall: [.3, .55], in: {living room: .85, any: .02}, is: [table], state: top, holds: true}
  dining table: {size: [.9, 2.6], tall: [.7, .8], in: {dining room: .97, kitchen: .35, living room: .15, any: .01}, also: [kitchen table, dinner table, dining room table], is: [table], state: top, holds: true}
  side table: {size: [.35, .8], tall: [.4, .75], in: {living room: .4, bedroom: .3, hallway: .2, any: .07}, also: [end table], is: [table], holds: true}
  desk: {size: [.9, 2.1], tall: [.7, .8], in: {office: .97, bedroom: .25, living room: .15, any: .03}, also: [writing desk], is: [table], state: top, holds: true}
  bed: {size: [1.5, 2.7], in: {bedroom: .99, any: .004}, state: top, holds: true}
  nightstand: {size: [.35, .85], tall: [.35, .75], in: {bedroom: .85, any: .02}, also: [bedside table, night stand, night table], holds: true}
  wardrobe: {size: [1.5, 2.7], tall: [1.6, 2.5], in: {bedroom: .7, hallway: .15, any: .03}, also: [armoire]}
  chest of drawers: {size: [.7, 1.7], in: {bedroom: .5, hallway: .2, living room: .15, any: .1}, also: [dresser], holds: true}
  bookshelf: {size: [.8, 2.6], in: {office: .7, living room: .45, bedroom: .2, kitchen: .03, bathroom: .02, any: .12}, also: [bookcase, book shelf], is: [shelf, shelving], holds: true}
  cabinet: {size: [.5, 4.0], base: [0, 1.7], in: {kitchen: .9, any: .3}, also: [cupboard], holds: true}
  sideboard: {size: [.9, 2.3], in: {dining room: .5, living room: .25, hallway: .2, any: .05}, holds: true}
  tv stand: {size: [.8, 2.4], tall: [.3, .6], in: {living room: .75, bedroom: .15, any: .03}, also: [tv cabinet, tv unit], holds: true}
  kitchen cabinet: {size: [.5, 4.5], base: [0, 1.7], in: {kitchen: .97, laundry room: .1, any: .01}, also: [kitchen cupboard], is: [cabinet], fixed: true, holds: true}
  kitchen counter: {size: [.6, 4.5], base: [0, 1.0], in: {kitchen: .97, laundry room: .2, any: .02}, also: [counter, countertop, counter top, worktop], fixed: true, state: top, holds: true}
  refrigerator: {size: [.8, 2.2], tall: [.8, 2.0], in: {kitchen: .95, garage: .2, any: .015}, also: [fridge], fixed: true}
  stove: {size: [.5, 1.3], base: [0, 1.0], in: {kitchen: .95, any: .006}, also: [oven, cooker, range], fixed: true, state: top, holds: true}
  range hood: {size: [.5, 1.3], base: [1.2, 1.9], in: {kitchen: .6, any: .006}, also: [cooker hood, extractor hood], fixed: true}
  dishwasher: {size: [.55, 1.0], tall: [.8, .9], in: {kitchen: .4, any: .02}, fixed: true}
  microwave: {size: [.35, .75], base: [.6, 1.7], in: {kitchen: .7, any: .02}, also: [microwave oven]}
  toaster: {size: [.18, .45], base: [.6, 1.1], in: {kitchen: .6, any: .02}}
  kettle: {size: [.15, .38], base: [.3, 1.1], in: {kitchen: .6, any: .03}, also: [teapot]}
  coffee machine: {size: [.22, .55], base: [.6, 1.1], in: {kitchen: .5, office: .08, any: .02}, also: [coffee maker]}
  cooking pot: {size: [.15, .5], base: [.6, 1.1], in: {kitchen: .6, any: .02}, also: [pot, saucepan], state: top}
  sink: {size: [.35, 1.4], base: [0, 1.0], in: {bathroom: .97, kitchen: .9, laundry room: .4, any: .006}, also: [washbasin, basin], fixed: true, state: top}
  toilet: {size: [.45, 1.0], tall: [.7, .9], in: {bathroom: .95, any: .004}, fixed: true, color: white}
  bathtub: {size: [1.2, 2.1], tall: [.5, 1.0], in: {bathroom: .6, any: .004}, also: [bath, tub, bath tub], fixed: true, state: top, color: white}
  shower: {size: [1.2, 2.5], in: {bathroom: .5, any: .01}, fixed: true}
  towel: {size: [.25, 1.2], base: [0, 1.5], in: {bathroom: .8, laundry room: .4, kitchen: .15, any: .03}}
  washing machine: {size: [.55, 1.1], tall: [.8, 1.05], in: {laundry room: .97, bathroom: .2, kitchen: .12, garage: .2, any: .01}, also: [washer], fixed: true, holds: true}
  ironing board: {size: [.9, 1.6], in: {laundry room: .5, any: .02}}
  laundry basket: {size: [.35, .9], in: {laundry room: .7, bathroom: .25, bedroom: .2, any: .03}, also: [hamper], is: [basket], state: top}
  television: {size: [.5, 1.9], base: [.2, 1.5], in: {living room: .85, bedroom: .25, bathroom: .01, any: .06}, also: [tv, telly, tv set]}
  computer monitor: {size: [.35, .8], base: [.6, 1.0], in: {office: .6, bedroom: .1, living room: .06, any: .01}, also: [monitor]}
  laptop: {size: [.22, .5], base: [.3, 1.1], in: {office: .6, bedroom: .2, living room: .2, bathroom: .005, any: .08}}
  keyboard: {size: [.25, .55], base: [.6, .9], in: {office: .5, bedroom: .08, any: .02}}
  printer: {size: [.3, .8], base: [0, 1.2], in: {office: .45, any: .025}}
  speaker: {size: [.15, 1.2], base: [0, 1.5], in: {living room: .3, any: .05}, also: [loudspeaker]}
  telephone: {size: [.12, .35], base: [.3, 1.4], in: {office: .3, any: .08}, also: [phone]}
  piano: {size: [1.2, 2.3], tall: [.9, 1.4], in: {living room: .15, dining room: .06, office: .06, any: .015}, holds: true}
  guitar: {size: [.8, 1.3], in: {living room: .1, bedroom: .1, office: .08, any: .02}}
  fireplace: {size: [.8, 2.4], in: {living room: .25, dining room: .06, any: .015}, fixed: true, holds: true}
  floor lamp: {size: [1.1, 2.1], tall: [1.1, 2.1], in: {living room: .5, office: .25, bedroom: .25, kitchen: .02, bathroom: .01, any: .12}, also: [standing lamp], is: [lamp]}
  table lamp: {size: [.22, .85], base: [.3, 1.3], in: {bedroom: .65, office: .5, living room: .35, kitchen: .02, bathroom: .01, any: .12}, also: [desk lamp, bedside lamp], is: [lamp]}
  chandelier: {size: [.3, 1.5], base: [1.4, 2.8], in: {any: .2}, also: [ceiling light], fixed: true}
  plant: {size: [.2, 2.2], base: [0, 1.6], in: {living room: .6, any: .3}, color: green, also: [potted plant, houseplant, pot plant]}
  vase: {size: [.12, .8], base: [0, 1.6], in: {living room: .35, dining room: .4, bathroom: .05, any: .15}}
  picture: {size: [.25, 1.8], base: [.6, 1.9], in: {bathroom: .15, kitchen: .2, any: .5}, also: [painting, picture frame, photo frame, artwork]}
  mirror: {size: [.35, 2.0], base: [0, 1.6], in: {bathroom: .85, hallway: .35, bedroom: .3, any: .08}}
  clock: {size: [.1, .7], base: [.3, 2.3], in: {kitchen: .3, any: .2}, also: [wall clock]}
  rug: {size: [.7, 4.5], in: {living room: .6, bedroom: .45, kitchen: .1, any: .3}, also: [carpet, mat], flat: true}
  curtain: {size: [.9, 3.2], base: [0, 1.3], in: {any: .3}, also: [drapes]}
  cushion: {size: [.25, .8], base: [.2, .9], in: {living room: .7, bedroom: .7, any: .06}, also: [pillow]}
  book: {size: [.12, .5], base: [0, 2.0], in: {office: .7, living room: .5, bedroom: .4, any: .1}}
  mug: {size: [.06, .2], base: [.3, 1.6], in: {kitchen: .6, office: .3, dining room: .3, any: .12}, also: [cup], state: top}
  bowl: {size: [.1, .45], base: [.3, 1.6], in: {kitchen: .55, dining room: .45, living room: .15, any: .04}, state: top}
  plate: {size: [.14, .4], base: [.3, 1.6], in: {kitchen: .5, dining room: .55, any: .03}, state: top}
  bottle: {size: [.12, .42], base: [0, 1.6], in: {kitchen: .55, dining room: .35, bathroom: .3, any: .08}, also: [wine bottle]}
  teddy bear: {size: [.15, .8], base: [0, 1.5], in: {bedroom: .2, living room: .08, any: .02}}
  trash can: {size: [.22, .9], in: {kitchen: .6, office: .45, bathroom: .45, any: .1}, also: [bin, trash bin, garbage bin, waste bin, garbage can, trashcan, wastebasket, trash, dustbin], state: top}
  backpack: {size: [.3, .65], base: [0, 1.0], in: {bedroom: .2, hallway: .2, office: .15, bathroom: .01, any: .06}, also: [rucksack]}
  suitcase: {size: [.45, 1.1], in: {bedroom: .15, hallway: .15, kitchen: .01, bathroom: .01, any: .05}, also: [luggage]}
  bean bag: {size: [.6, 1.3], in: {living room: .12, bedroom: .12, office: .08, any: .01}, also: [beanbag, bean bag chair]}
  exercise bike: {size: [.9, 1.6], in: {gym: .6, kitchen: .005, bathroom: .005, any: .05}, also: [stationary bike]}
  coat rack: {size: [.6, 2.1], base: [0, 1.7], in: {hallway: .45, any: .03}}
  radiator: {size: [.5, 1.8], base: [0, .4], in: {any: .2}, fixed: true}
  fan: {size: [.25, 1.5], base: [0, 1.2], in: {any: .08}}
  box: {size: [.15, 1.0], base: [0, 1.9], in: {garage: .7, any: .15}}
  whiteboard: {size: [.7, 3.0], base: [.5, 1.4], in: {office: .25, any: .02}, color: white}
  treadmill: {size: [1.2, 2.2], in: {gym: .7, any: .015}}
  dumbbell: {size: [.2, .6], base: [0, 1.0], in: {gym: .9, any: .03}}
  bicycle: {size: [1.2, 2.0], in: {garage: .6, hallway: .05, any: .01}, also: [bike]}
  car: {size: [3.0, 5.5], in: {garage: .7, any: .002}}
  door: {size: [1.4, 2.5], tall: [1.9, 2.4], in: {any: .8}, fixed: true}
  window: {size: [.5, 3.5], base: [0, 1.6], in: {hallway: .3, any: .7}, fixed: true}
