# How each type of object is drawn, and where it is kept.
#
# size    width, depth and height in cm, where a scene does not give them
# model   its role in the furniture catalogue
# shape   else one of appearance.py's; a box if absent
# color   sRGB in hundredths
# shelf   the share of its height at which things stand; on top if absent
# kept    kitchen, cold, living or bath: which places randomization.py may put it in
AlarmClock: {size: [16, 7, 16], model: clock, kept: living}
Apple: {size: [10, 10, 10], shape: fruit, color: [70, 10, 10], kept: cold}
AppleSliced: {size: [8, 5, 4], shape: ball, color: [93, 88, 65]}
ArmChair: {size: [85, 85, 90], model: armchair, shelf: 0.5}
BaseballBat: {size: [7, 7, 80], shape: bottle, color: [75, 58, 35], kept: living}
BasketBall: {size: [24, 24, 24], shape: ball, color: [85, 42, 12], kept: living}
Bathtub: {model: bathtub, shelf: 0.25}
BathtubBasin: {size: [90, 90, 40], shape: none, shelf: 0.15}
Bed: {size: [160, 160, 80], model: bed, shelf: 0.6}
Book: {size: [16, 23, 4], model: book, kept: living}
Bottle: {size: [8, 8, 25], shape: bottle, color: [45, 68, 78], kept: kitchen}
Bowl: {size: [20, 20, 9], model: bowl, shelf: 0.2, kept: kitchen}
Box: {size: [36, 30, 20], shape: tray, color: [70, 54, 35], shelf: 0.05, kept: living}
Bread: {size: [26, 13, 12], shape: loaf, color: [72, 47, 22], kept: cold}
BreadSliced: {size: [11, 11, 1.5], color: [92, 82, 60]}
ButterKnife: {size: [21, 2, 1.5], shape: blade, color: [75, 76, 78], kept: kitchen}
CD: {size: [12, 12, 0.5], shape: can, color: [78, 80, 85], kept: living}
Cabinet: {size: [45, 45, 60], shape: cupboard, color: [66, 50, 34], shelf: 0.05}
Candle: {size: [6, 6, 13], shape: can, color: [95, 90, 76], kept: living}
CellPhone: {size: [15, 7, 1], color: [8, 8, 10], kept: living}
Chair: {size: [50, 50, 90], model: chair, shelf: 0.5}
Cloth: {size: [21, 18, 2], color: [35, 55, 80], kept: bath}
CoffeeMachine: {size: [21, 29, 32], model: coffee maker, shelf: 0.08}
CoffeeTable: {size: [80, 80, 45], model: coffee table}
CounterTop: {size: [120, 120, 2], shape: none}
CreditCard: {size: [8.5, 5.5, 0.3], color: [15, 30, 70], kept: living}
Cup: {size: [9, 9, 13], shape: cup, color: [55, 75, 85], shelf: 0.1, kept: kitchen}
Desk: {size: [90, 90, 78], model: desk}
DeskLamp: {model: table lamp}
DiningTable: {size: [110, 110, 78], model: dining table}
DishSponge: {size: [12, 8, 4], color: [92, 82, 20], kept: kitchen}
Drawer: {size: [40, 40, 15], shape: cupboard, color: [66, 50, 34], shelf: 0.1}
Dresser: {size: [80, 80, 95], model: chest of drawers}
Egg: {size: [6, 4.5, 4.5], shape: ball, color: [94, 88, 78], kept: cold}
EggCracked: {size: [10, 9, 1.5], shape: ball, color: [98, 92, 60]}
Faucet: {size: [5, 20, 26], shape: tap, color: [76, 78, 80]}
Floor: {shape: none}
FloorLamp: {model: floor lamp}
Fork: {size: [19, 2.5, 1.5], shape: blade, color: [75, 76, 78], kept: kitchen}
Fridge: {size: [75, 75, 180], model: refrigerator, shape: cupboard, color: [92, 93, 94], shelf: 0.45}
GarbageCan: {size: [35, 35, 50], model: trash can, shelf: 0.1}
HandTowel: {size: [13, 25, 3], color: [85, 85, 92], kept: bath}
HousePlant: {size: [28, 28, 42], model: plant}
Kettle: {size: [19, 19, 20], shape: bottle, color: [70, 72, 74], kept: kitchen}
KeyChain: {size: [10, 5, 1], shape: blade, color: [70, 62, 30], kept: living}
Knife: {size: [30, 4.5, 2], shape: blade, color: [80, 81, 84], kept: kitchen}
Ladle: {size: [26, 8, 5], shape: blade, color: [25, 25, 27], kept: kitchen}
Laptop: {size: [34, 26, 22], model: laptop, kept: living}
LaundryHamper: {size: [45, 45, 65], model: laundry basket, shelf: 0.1}
Lettuce: {size: [17, 16, 15], shape: leafy, color: [42, 68, 22], kept: cold}
LettuceSliced: {size: [13, 12, 2], shape: ball, color: [62, 82, 38]}
Microwave: {size: [48, 36, 28], model: microwave, shape: cupboard, color: [85, 85, 86], shelf: 0.1}
Mirror: {color: [78, 85, 88]}
Mug: {size: [10, 14, 12], model: mug, shelf: 0.1, kept: kitchen}
Newspaper: {size: [32, 22, 2], color: [82, 82, 78], kept: living}
Ottoman: {size: [70, 55, 42], color: [45, 32, 28]}
Pan: {size: [26, 26, 6], shape: pan, color: [14, 14, 15], shelf: 0.2, kept: kitchen}
PaperTowelRoll: {size: [10, 10, 22], shape: can, color: [96, 96, 95], kept: kitchen}
Pen: {size: [14, 1.2, 1.2], color: [12, 20, 60], kept: living}
Pencil: {size: [17, 1, 1], color: [92, 75, 15], kept: living}
PepperShaker: {size: [5, 5, 11], shape: bottle, color: [22, 20, 18], kept: kitchen}
Pillow: {size: [42, 34, 13], shape: loaf, color: [80, 62, 45], kept: living}
Plate: {size: [24, 24, 3], shape: plate, color: [95, 95, 93], shelf: 0.4, kept: kitchen}
Pot: {size: [28, 22, 16], model: cooking pot, shelf: 0.15, kept: kitchen}
Potato: {size: [12, 8, 7], shape: lumpy, color: [70, 54, 32], kept: cold}
PotatoSliced: {size: [7, 6, 1], shape: ball, color: [93, 86, 58]}
RemoteControl: {size: [20, 5.5, 2.5], shape: buttons, color: [10, 10, 11], kept: living}
Safe: {size: [50, 50, 50], shape: cupboard, color: [25, 27, 30], shelf: 0.1}
SaltShaker: {size: [5, 5, 11], shape: bottle, color: [93, 93, 93], kept: kitchen}
ScrubBrush: {size: [9, 9, 38], shape: bottle, color: [88, 88, 92], kept: bath}
Shelf: {size: [50, 50, 25], shape: board, color: [60, 45, 30], shelf: 0.02}
ShelvingUnit: {size: [80, 40, 120], shape: cupboard, color: [60, 45, 30], shelf: 0.02}
SideTable: {size: [55, 55, 65], model: nightstand}
Sink: {shape: none, shelf: 0.9}
SinkBasin: {size: [50, 50, 15], shape: tray, color: [70, 72, 75], shelf: 0.08}
SoapBar: {size: [10, 6, 3], shape: loaf, color: [95, 78, 80], kept: bath}
SoapBottle: {size: [8, 8, 20], shape: bottle, color: [30, 70, 45], kept: bath}
Sofa: {size: [130, 130, 90], model: sofa, shelf: 0.5}
Spatula: {size: [29, 7, 2], shape: blade, color: [18, 18, 20], kept: kitchen}
Spoon: {size: [18, 4, 2], shape: blade, color: [75, 76, 78], kept: kitchen}
SprayBottle: {size: [9, 6, 25], shape: bottle, color: [90, 80, 20], kept: bath}
Statue: {size: [12, 12, 30], shape: bottle, color: [72, 60, 25], kept: living}
Stool: {size: [38, 38, 60], model: stool}
Stove: {model: stove}
StoveBurner: {size: [20, 20, 2], shape: can, color: [8, 8, 8]}
StoveKnob: {size: [4, 4, 4], shape: ball, color: [10, 10, 10]}
TVStand: {size: [80, 80, 60], model: tv stand}
TeddyBear: {size: [25, 20, 30], model: teddy bear, kept: living}
Television: {model: television}
TissueBox: {size: [22, 12, 10], color: [45, 65, 85], kept: living}
Toaster: {size: [27, 16, 17], model: toaster}
Toilet: {model: toilet, shelf: 0.5}
ToiletPaper: {size: [11, 11, 10], shape: can, color: [97, 97, 96], kept: bath}
Tomato: {size: [10, 10, 8.5], shape: fruit, color: [90, 14, 8], kept: cold}
TomatoSliced: {size: [8, 8, 1], shape: ball, color: [90, 25, 15]}
Towel: {size: [35, 25, 5], color: [80, 84, 92], kept: bath}
Vase: {size: [14, 14, 24], model: vase, kept: living}
Watch: {size: [8, 5, 3], shape: can, color: [75, 65, 30], kept: living}
WateringCan: {size: [24, 15, 19], shape: bottle, color: [25, 55, 35], kept: living}
Window: {color: [78, 88, 97]}
WineBottle: {size: [8, 8, 31], model: wine bottle, kept: kitchen}
