# AI2-THOR's object types. The classes are TEACh's; the everyday names are model-labelled.
#
# can   move, hold (other things), open, switch, slice, cook, soil, fill
# is    the classes that cover it
# say   what people call it, beside its own name split into words
types:
  AlarmClock: {can: move, is: Electronics RoomDecor, say: [clock, alarm]}
  AluminumFoil: {can: move, say: [foil]}
  Apple: {can: move slice, is: Food Fruit}
  AppleSliced: {can: move, is: Food Fruit}
  ArmChair: {can: hold, is: Furniture Chairs, say: [armchair, sofa chair, recliner]}
  BaseballBat: {can: move, is: SportsEquipment, say: [bat]}
  BasketBall: {can: move, is: SportsEquipment, say: [basketball, ball]}
  Bathtub: {can: hold, say: [bath tub, tub, bath]}
  BathtubBasin: {can: hold, is: Bathtub}
  Bed: {can: hold soil, is: Furniture}
  Blinds: {can: open, is: WallDecor}
  Book: {can: move open, is: MediaEntertainment SmallHandheldObjects}
  Boots: {can: move, say: [boot]}
  Bottle: {can: move fill, is: Tableware Drinkware}
  Bowl: {can: move hold soil fill, is: Tableware Dishware}
  Box: {can: move hold open, say: [cardboard box, carton]}
  Bread: {can: move slice, is: Food, say: [loaf]}
  BreadSliced: {can: move cook, is: Food}
  ButterKnife: {can: move, is: Silverware Knives KitchenUtensils, say: [butter knives]}
  CD: {can: move, is: MediaEntertainment SmallHandheldObjects, say: [disc, disk]}
  Cabinet: {can: hold open, say: [cupboard, closet, wardrobe]}
  Candle: {can: move switch, is: RoomDecor}
  CellPhone: {can: move switch, is: Electronics SmallHandheldObjects MediaEntertainment, say: [phone, cellphone, mobile]}
  Chair: {can: hold, is: Furniture Chairs}
  Cloth: {can: move soil, is: CleaningProducts, say: [clothes, rag, washcloth]}
  CoffeeMachine: {can: hold switch, is: Appliances, say: [coffee maker, coffeemaker, coffee making machine, coffee pot, espresso machine]}
  CoffeeTable: {can: hold, is: Furniture Tables, say: [center table, centre table]}
  CounterTop: {can: hold, say: [counter, countertop, worktop, island]}
  CreditCard: {can: move, is: SmallHandheldObjects, say: [card]}
  Cup: {can: move hold soil fill, is: Tableware Drinkware, say: [glass, tumbler]}
  Curtains: {is: WallDecor}
  Desk: {can: hold, is: Furniture Tables}
  DeskLamp: {can: switch, is: Lights Lamps, say: [table lamp]}
  Desktop: {can: switch, is: Electronics MediaEntertainment Computers}
  DiningTable: {can: hold, is: Furniture Tables, say: [dinning table, dining room table, dinner table, kitchen table]}
  DishSponge: {can: move, is: CleaningProducts, say: [sponge]}
  DogBed: {can: hold}
  Drawer: {can: hold open, say: [draw]}
  Dresser: {can: hold, is: Furniture, say: [chest of drawers]}
  Dumbbell: {can: move, is: SportsEquipment}
  Egg: {can: move slice, is: Food}
  EggCracked: {can: move cook, is: Food}
  Faucet: {can: switch, is: WaterSources, say: [tap]}
  Floor: {can: hold}
  FloorLamp: {can: switch, is: Lights Lamps}
  Footstool: {can: move hold, is: Furniture}
  Fork: {can: move, is: Silverware KitchenUtensils}
  Fridge: {can: hold open, is: Appliances, say: [refrigerator, freezer]}
  GarbageBag: {is: CleaningProducts}
  GarbageCan: {can: hold, say: [bin, trash, trash can, trashcan, garbage, dustbin, waste basket, wastebasket]}
  HandTowel: {can: move, is: HygieneProducts}
  HandTowelHolder: {can: hold}
  HousePlant: {can: fill, is: RoomDecor, say: [plant, houseplant, flower, plant pot]}
  Kettle: {can: move open fill, is: Cookware, say: [teapot]}
  KeyChain: {can: move, is: SmallHandheldObjects, say: [key, keychain]}
  Knife: {can: move, is: Cookware Knives KitchenUtensils}
  Ladle: {can: move, is: Cookware KitchenUtensils}
  Laptop: {can: move open switch, is: Electronics MediaEntertainment Computers}
  LaundryHamper: {can: hold open, say: [hamper, laundry basket]}
  Lettuce: {can: move slice, is: Food Vegetables, say: [cabbage]}
  LettuceSliced: {can: move, is: Food Vegetables}
  LightSwitch: {can: switch, is: Lights}
  Microwave: {can: hold open switch, is: Appliances, say: [oven, micro wave, micro oven]}
  Mirror: {can: soil}
  Mug: {can: move hold soil fill, is: Tableware Drinkware, say: [coffee mug, coffee cup]}
  Newspaper: {can: move, is: MediaEntertainment, say: [news paper, paper]}
  Ottoman: {can: hold, is: Furniture}
  Painting: {is: WallDecor, say: [picture]}
  Pan: {can: move hold soil, is: Cookware, say: [frying pan, skillet]}
  PaperTowelRoll: {can: move, say: [paper towel]}
  Pen: {can: move, is: SmallHandheldObjects WritingUtensils}
  Pencil: {can: move, is: SmallHandheldObjects WritingUtensils}
  PepperShaker: {can: move, is: Tableware Condiments, say: [pepper]}
  Pillow: {can: move, say: [cushion]}
  Plate: {can: move hold soil, is: Tableware Dishware}
  Plunger: {can: move, is: CleaningProducts}
  Poster: {is: WallDecor}
  Pot: {can: move hold soil fill, is: Cookware, say: [saucepan]}
  Potato: {can: move slice cook, is: Food Vegetables}
  PotatoSliced: {can: move cook, is: Food Vegetables}
  RemoteControl: {can: move, is: Electronics SmallHandheldObjects MediaEntertainment, say: [remote, tv remote, controller]}
  RoomDecor: {}
  Safe: {can: hold open}
  SaltShaker: {can: move, is: Tableware Condiments, say: [salt]}
  ScrubBrush: {can: move, is: CleaningProducts, say: [brush]}
  Shelf: {can: hold, is: Furniture Tables, say: [shelves, bookshelf]}
  ShelvingUnit: {can: hold}
  ShowerCurtain: {can: open, is: WallDecor}
  ShowerDoor: {can: open}
  ShowerGlass: {}
  ShowerHead: {can: switch, is: WaterSources}
  SideTable: {can: hold, is: Furniture Tables, say: [end table, nightstand, night stand, bedside table]}
  Sink: {can: hold, say: [basin, wash basin]}
  SinkBasin: {can: hold, is: Sink}
  SoapBar: {can: move, is: CleaningProducts HygieneProducts Soap, say: [bar of soap, bars of soap, bar soap]}
  SoapBottle: {can: move, is: CleaningProducts HygieneProducts Soap}
  Sofa: {can: hold, is: Furniture Chairs, say: [couch]}
  Spatula: {can: move, is: Cookware KitchenUtensils}
  Spoon: {can: move, is: Silverware KitchenUtensils}
  SprayBottle: {can: move, is: CleaningProducts}
  Statue: {can: move, is: RoomDecor}
  Stool: {can: hold, is: Furniture Chairs}
  StoveBurner: {can: hold switch, is: Appliances, say: [stove, burner, cooker, hob]}
  StoveKnob: {can: switch, is: Appliances, say: [knob]}
  TVStand: {can: hold, is: Furniture, say: [tv cabinet, tv table, television stand]}
  TableTopDecor: {can: move, is: RoomDecor}
  TeddyBear: {can: move, is: RoomDecor, say: [teddy]}
  Television: {can: switch, is: Electronics MediaEntertainment, say: [tv]}
  TennisRacket: {can: move, is: SportsEquipment, say: [racket, racquet]}
  TissueBox: {can: move, is: CleaningProducts HygieneProducts, say: [tissue, box of tissues, boxes of tissues]}
  Toaster: {can: hold switch, is: Appliances}
  Toilet: {can: hold open, is: WaterSources}
  ToiletPaper: {can: move, is: CleaningProducts, say: [toilet roll]}
  ToiletPaperHanger: {can: hold}
  Tomato: {can: move slice, is: Food Fruit}
  TomatoSliced: {can: move, is: Food Fruit}
  Towel: {can: move, is: HygieneProducts}
  TowelHolder: {can: hold}
  VacuumCleaner: {is: Appliances CleaningProducts}
  Vase: {can: move, is: RoomDecor}
  Watch: {can: move, is: SmallHandheldObjects}
  WateringCan: {can: move fill}
  Window: {is: WallDecor}
  WineBottle: {can: move fill, is: Tableware RoomDecor, say: [wine]}
classes:
  Computers: [computer]
  Condiments: [condiment, shaker, salt and pepper]
  Cookware: [cook ware, pots and pans]
  Dishware: [dish, dish ware]
  Drinkware: [drink ware, drinking ware]
  Electronics: [electronic]
  Fruit: []
  Furniture: []
  KitchenUtensils: [utensil]
  Knives: []
  Silverware: [cutlery, silver ware]
  SmallHandheldObjects: [handheld, hand held, small object, small item]
  Soap: []
  SportsEquipment: [sport equipment]
  Tables: [table]
  Tableware: [table ware]
  Vegetables: [vegetable, veggie]
  WritingUtensils: [writing utensil]
