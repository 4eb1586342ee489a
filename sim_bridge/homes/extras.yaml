# What a home may hold beyond each room's essentials. Whatever does not fit is left out.

# The chance of each piece in every room of a kind.
each_room:
  living room: {window: 1, picture: 0.9}
  kitchen: {window: 0.9, trash can: 0.5}
  bedroom: {wardrobe: 0.75, window: 1, picture: 0.6, rug: 0.25}
  bathroom: {window: 0.4, rug: 0.25}
  dining room: {window: 1, picture: 0.8, rug: 0.3}
  office: {window: 1, picture: 0.5, rug: 0.25}
  hallway: {picture: 0.9, rug: 0.4}
  laundry room: {window: 0.4, towel: 0.4}

# Pieces added to one of these rooms, with this chance, if the home has none yet.
one_room:
  dining table: [0.9, [kitchen, living room]]
  desk: [0.7, [bedroom, living room, dining room]]
  washing machine: [0.7, [bathroom, kitchen]]
  television: [0.8, [bedroom, office, dining room]]
  piano: [0.4, [living room, dining room, office, bedroom, hallway]]
  bookshelf: [0.8, [living room, bedroom, dining room, hallway]]
  chest of drawers: [0.8, [bedroom, living room, dining room, office, hallway]]
  armchair: [0.8, [bedroom, office, dining room, living room]]
  plant: [0.95, [living room, bedroom, kitchen, dining room, office, hallway, bathroom]]
  floor lamp: [0.8, [living room, bedroom, office, dining room, hallway]]
  exercise bike: [0.3, [living room, bedroom, office, laundry room]]
  bean bag: [0.3, [living room, bedroom, office]]
  guitar: [0.35, [living room, bedroom, office, dining room]]
  laundry basket: [0.45, [bathroom, bedroom]]
  trash can: [0.7, [office, bathroom, laundry room, bedroom]]
  stool: [0.4, [kitchen, bathroom, laundry room, hallway, dining room]]
  suitcase: [0.3, [bedroom, hallway, office, laundry room]]
  backpack: [0.35, [bedroom, hallway, office, living room]]
  clock: [0.6, [kitchen, living room, dining room, office, hallway]]

# Small things: the chance that a home has one, and what it may stand on.
on_surfaces:
  microwave: [0.8, [kitchen cabinet]]
  laptop: [0.85, [desk, dining table, coffee table, chest of drawers, nightstand]]
  table lamp: [0.9, [nightstand, desk, chest of drawers]]
  printer: [0.35, [desk]]
  coffee maker: [0.6, [kitchen cabinet]]
  toaster: [0.6, [kitchen cabinet]]
  cooking pot: [0.6, [stove]]
  vase: [0.85, [dining table, coffee table, chest of drawers, nightstand]]
  bowl: [0.65, [dining table, coffee table, kitchen cabinet]]
  mug: [0.7, [desk, dining table, coffee table, nightstand, kitchen cabinet]]
  book: [0.6, [desk, coffee table, nightstand, dining table]]
  wine bottle: [0.4, [dining table, coffee table, kitchen cabinet]]
  teddy bear: [0.4, [chest of drawers, nightstand, desk, coffee table]]
  fan: [0.3, [desk, chest of drawers, nightstand]]
