# The curated models, by the role that they play in a room. The labels are model-labelled, from
# the catalogue's icons and from renders. Changing this table changes the generated homes.
#
#   models: each model's folder in its library, and its width, depth and height in centimetres.
#           They are dealt in turn to test, validation and train, unless there are fewer than three.
#   category: what a person calls it, where that is not the role.
#   palette: the paints it may take, from homes/paints.yaml. Without one it keeps its own colours.
#   paints_housing: whether the paint is on a cabinet around the thing, and so is not its colour.
#   min_opacity: materials clearer than this are left out; 0.35 unless given.
#   holds_books: whether to stand books on its empty shelves.
sofa:
  palette: fabric
  models:
    blendswap-cc-0/sofa2: [167, 75, 85]
    blendswap-cc-by/sofa3: [204, 77, 80]
    katorlegaz/mid-century-sofa: [199, 84, 80]
    blendswap-cc-0/winchesterSofa: [232, 94, 80]
    scopia/burlap_sofa: [170, 90, 80]
    scopia/clear_sofa: [194, 76, 80]
    scopia/leather_sofa: [192, 90, 100]
    blendswap-cc-by/couch3: [201, 91, 84]
armchair:
  palette: fabric
  models:
    katorlegaz/mid-century-chair: [74, 84, 80]
    blendswap-cc-by/fotel: [74, 61, 70]
    blendswap-cc-0/armchair2: [95, 83, 78]
    blendswap-cc-0/winchesterArmchair: [112, 93, 80]
    scopia/armchair: [79, 78, 100]
    scopia/armchair3: [59, 69, 95]
bed:
  palette: fabric
  models:
    blendswap-cc-0/bed3: [175, 215, 114]
    blendswap-cc-by/lettoCloud: [170, 210, 85]
    scopia/bed1: [170, 216, 111]
    blendswap-cc-0/bed2: [145, 214, 108]
    blendswap-cc-0/bed1: [141, 208, 96]
nightstand:
  palette: wood
  models:
    blendswap-cc-0/bedsideTable2: [49, 48, 45]
    blendswap-cc-by/bedsideTable: [50, 41, 48]
wardrobe:
  palette: wood
  models:
    scopia/wardrobe1: [160, 55, 200]
    blendswap-cc-by/wardrobe: [92, 68, 200]
    blendswap-cc-by/wardrobe2: [150, 58, 205]
chest of drawers:
  palette: wood
  models:
    blendswap-cc-by/chest: [120, 50, 82]
    blendswap-cc-by/dresserWithDrawers: [130, 50, 81]
bookshelf:
  holds_books: true
  palette: wood
  models:
    scopia/kids_shelves: [101, 42, 191]
    katorlegaz/full-bookcase: [90, 35, 205]
    katorlegaz/utility-shelving: [80, 32, 160]
television:
  models:
    scopia/tv: [95, 26, 72]
    blendswap-cc-0/led_tv: [105, 20, 69]
tv stand:
  palette: wood
  models:
    blendswap-cc-by/tvStand: [135, 46, 53]
coffee table:
  palette: wood
  models:
    blendswap-cc-by/coffeeTable: [110, 60, 45]
    scopia/ext_table: [110, 60, 42]
    scopia/coffee-table2: [115, 55, 45]
dining table:
  palette: wood
  models:
    scopia/wooden_table_office: [151, 80, 78]
    scopia/black_table: [170, 90, 75]
    scopia/table4: [140, 90, 75]
    blendswap-cc-0/table: [170, 90, 74]
    blendswap-cc-by/table: [144, 93, 72]
    scopia/table-with-leaning-feet: [150, 80, 75]
chair:
  palette: any
  models:
    blendswap-cc-by/ella_chair_f: [46, 57, 92]
    blendswap-cc-by/kitchenChair: [43, 44, 91]
    scopia/white_kitchen_chair: [43, 47, 86]
    blendswap-cc-by/chair3: [43, 50, 91]
    blendswap-cc-by/cafe_set_tonon_chair: [48, 53, 82]
    scopia/chair4: [48, 44, 88]
office chair:
  palette: fabric
  models:
    scopia/office_chair: [64, 64, 100]
    katorlegaz/office-chair: [64, 64, 91]
    scopia/kids_desk_chair: [53, 52, 88]
desk:
  palette: wood
  models:
    scopia/kids_desk_table: [120, 60, 75]
    blendswap-cc-by/biurko3: [120, 60, 72]
    scopia/kids_wooden_desk: [115, 62, 75]
    blendswap-cc-by/simpleDesk: [135, 70, 73]
    blendswap-cc-by/officeTable: [150, 70, 75]
piano:
  palette: wood
  models:
    blendswap-cc-by/piano: [141, 54, 130]
fireplace:
  models:
    scopia/fireplace1: [115, 35, 105]
bean bag:
  palette: fabric
  models:
    scopia/puff: [91, 85, 60]
stool:
  palette: any
  models:
    blendswap-cc-0/stool2: [36, 36, 78]
    blendswap-cc-by/green_stool: [43, 43, 46]
refrigerator:
  palette: appliance
  models:
    blendswap-cc-0/largeFridge: [85, 72, 180]
    blendswap-cc-0/refrigerator: [85, 75, 175]
    katorlegaz/fridge: [66, 64, 165]
stove:
  palette: appliance
  models:
    blendswap-cc-by/largeStove: [85, 62, 88]
base cabinet:
  category: kitchen cabinet
  palette: wood
  models:
    blendswap-cc-0/lowerCabinet: [60, 61, 88]
    blendswap-cc-by/kitchenLowerCabinet: [80, 62, 88]
sink cabinet:
  category: sink
  paints_housing: true
  palette: wood
  models:
    blendswap-cc-0/sinkCabinet: [60, 61, 121]
    blendswap-cc-by/kitchenSink: [90, 62, 98]
wall cabinet:
  category: kitchen cabinet
  palette: wood
  models:
    blendswap-cc-0/upperCabinet: [60, 36, 70]
    blendswap-cc-by/kitchenUpperCabinet: [80, 32, 70]
range hood:
  models:
    blendswap-cc-by/hood: [62, 45, 50]
    scopia/kitchenHood: [60, 51, 14]
sink:
  models:
    blendswap-cc-by/washbasin_jay_hardy: [60, 43, 87]
    blendswap-cc-0/washbasin: [56, 46, 93]
    blendswap-cc-0/modernVanity: [80, 55, 93]
toilet:
  models:
    blendswap-cc-0/toiletsUnit: [38, 69, 77]
    blendswap-cc-by/toilets_unit_jay_hardy: [41, 54, 77]
    blendswap-cc-by/modernToilet: [42, 72, 76]
bathtub:
  models:
    blendswap-cc-by/bath_jay_hardy: [168, 72, 60]
    scopia/islandBath: [165, 80, 95]
towel:
  palette: fabric
  models:
    blendswap-cc-0/towel3: [60, 8, 48]
    blendswap-cc-0/towel2: [22, 14, 67]
    scopia/com_bath3: [60, 17, 42]
washing machine:
  palette: appliance
  models:
    scopia/clothes_washing_machine: [59, 60, 84]
laundry basket:
  palette: any
  models:
    scopia/clothes-basket: [45, 45, 60]
trash can:
  palette: any
  models:
    katorlegaz/bullet-trash-can: [32, 32, 65]
    blendswap-cc-0/dustbin: [28, 28, 40]
floor lamp:
  palette: any
  models:
    scopia/little_lamp3: [44, 44, 150]
    scopia/living_lamp: [40, 50, 150]
table lamp:
  palette: any
  models:
    scopia/little_lamp1: [33, 33, 42]
    scopia/little_lamp2: [31, 31, 43]
    blendswap-cc-by/lamp: [30, 30, 41]
    scopia/living_room_lamp1: [24, 24, 52]
plant:
  models:
    scopia/maceta: [65, 65, 80]
    blendswap-cc-0/plant: [65, 60, 115]
    blendswap-cc-by/mediumIndoorPlant: [65, 65, 80]
    blendswap-cc-by/decorativePlant: [50, 50, 100]
    blendswap-cc-by/yuccaPlant: [70, 70, 140]
    blendswap-cc-0/decorativePlant: [56, 60, 103]
laptop:
  models:
    blendswap-cc-by/laptop: [36, 26, 25]
    katorlegaz/apple-ibook-2001: [32, 28, 25]
vase:
  palette: any
  models:
    scopia/jar: [20, 20, 34]
    scopia/vase2: [20, 20, 30]
    scopia/vase3: [19, 19, 40]
mug:
  palette: any
  models:
    katorlegaz/coffee-mug: [10, 14, 12]
bowl:
  palette: any
  models:
    scopia/bowl: [26, 26, 12]
microwave:
  models:
    blendswap-cc-by/microwave: [48, 36, 28]
toaster:
  palette: any
  models:
    scopia/toaster: [27, 16, 17]
coffee maker:
  palette: appliance
  models:
    katorlegaz/coffee-maker: [21, 29, 32]
    blendswap-cc-0/coffeeBrewer: [16, 36, 28]
cooking pot:
  palette: any
  models:
    blendswap-cc-by/largePan: [30, 24, 22]
teddy bear:
  palette: fabric
  models:
    blendswap-cc-0/teddyBear: [33, 22, 32]
clock:
  min_opacity: 0.65
  models:
    blendswap-cc-by/clock: [32, 6, 32]
book:
  models:
    blendswap-cc-by/book: [32, 22, 3]
wine bottle:
  models:
    katorlegaz/red-wine-bottle-01: [8, 8, 30]
    scopia/wine_bottle: [8, 8, 30]
guitar:
  models:
    blendswap-cc-0/electricGuitar: [34, 32, 110]
exercise bike:
  models:
    scopia/indoor-bike: [60, 101, 125]
suitcase:
  palette: any
  models:
    blendswap-cc-by/suitcase: [70, 24, 52]
backpack:
  palette: fabric
  models:
    blendswap-cc-by/backpack: [32, 30, 45]
printer:
  models:
    scopia/inkjet_and_scanner_printer: [45, 33, 19]
fan:
  models:
    blendswap-cc-0/tableFan: [27, 22, 40]
