# The word lists that questions are read with. Model-labelled.

# Words that are never part of a thing's name.
grammar: >-
  , a about above across after again against all along also am and any anybody anyone anything
  anywhere around as at away back be because been before behind being below beneath beside besides
  best better between both but by can close closer closest could did directly do does down
  downstairs each either else enough even ever every exactly farther for from further had has have
  he here how i if in inside into is it its just least left less like made many may me might more
  most mostly much must myself near nearby nearer nearest next no nor not of off on once one only
  onto opposite or other out outside over own really right same shall she should so some somebody
  someone something somewhere such than that the them then there these they this those through to
  too toward towards under underneath up upon upstairs us very we what when where whether while who
  whose why will with within without would yes you yourself altogether total completely fully
  partially halfway properly well among given easy lately usually particular another today sure
verbs: >-
  appear appears contain contains count depict find found get give go goes hang hangs hold holds
  keep kept leave lie lies look looks make need put see seem seen shown sit sits sleep store take
  tell use used want written drawn hung attached belong belongs present visible available say says
  sitting standing lying hanging leaning fit locate show meant play

# Words that describe a thing, and are dropped from the front of its name.
adjectives: >-
  big bigger biggest large larger largest small smaller smallest little tiny tall taller tallest
  short long wide narrow thick thickest thin old new first second third fourth last top bottom upper
  lower middle main dark bright pale color round square rectangular circular wooden wood metal
  plastic leather striped two three four five six several few different single double favorite
  favourite unfinished empty full open closed dirty clean wet hanging

# Nouns that name no thing to look for.
vague: >-
  object thing item stuff furniture piece type kind sort color shape size material pattern
  texture brand style number amount pair stack couple set bunch row side top center centre middle
  corner edge end front part place spot space room area way time state status position location
  direction background purpose function name lot rest height width food drink appliance device
  machine equipment house home scene level story choice option view surface design hand day company
  pile heap channel base border layer component element article feature

# Names that end as verbs do.
nouns: >-
  painting ceiling railing drawing clothing bedding ring swing lighting flooring shelving building
  awning molding bed shed sled string

# Last words of the names of things in homes and offices, beyond those in household.yaml.
things: >-
  ac adapter alarm apple apron art artwork baby backpack bag balcony ball banana banner bar barbell
  basket bat battery bedding bedsheet bell belt binder blackboard blanket blender blind board boot
  bottle bowl bread broom brush bucket bulb bunk cabinet cable cage calculator calendar camera can
  candle cap card cardboard cart carton case cat cereal chalk chalkboard charger chest chimney cleaner
  closet cloth clothes coaster coat comb comforter computer conditioner console container controller
  cord couch cover cream crib cup cutter decor decoration desktop detector detergent dish dispenser
  divider dog doll doormat drawer drawing dress dryer duvet easel egg envelope eraser extinguisher
  faucet figurine file flag flower folder footwear fork frame freezer fruit glass glove grill hairbrush
  hairdryer handle hanger hat headboard headphone heater helmet holder hood hoodie hook humidifier
  iron jacket jar jeans jug key keyboard kit knife knob ladder lampshade lid light locker lock lotion
  macbook machine magazine magnet mail map marker mat mattress medicine microphone mop mouse mousepad
  napkin newspaper notebook ornament ottoman outlet pad painting pan panel pants paper pen pencil person
  pet photo photograph piano pillowcase pipe placemat plushie poster pot printer projector purse
  purifier quilt rack racket radio rail railing remote robe robot rod roll router sandal sanitizer scale
  scanner scarf scissor screen sculpture seat shade shampoo sheet shelf shirt shoe sign sill skateboard
  slipper soap sock socket spoon spray stair staircase stairway stand stapler statue step sticker
  sweater switch table tablecloth tablet tabletop tap tape tapestry thermostat tile tissue toiletry
  tool toothbrush toothpaste toy tray tree tripod tube umbrella unit utensil vacuum vanity vent wallet
  wallpaper watch weight wire wreath

states:
  - [open, opened, closed, shut, ajar]
  - ["on", "off", running, lit, switched, turned, playing, working, charging]
  - [empty, full, occupied]
  - [clean, dirty, tidy, messy, cluttered, neat, made, unmade]
  - [locked, unlocked, folded, unfolded, wet, dry, plugged, unplugged, connected, up, down, broken]

# Other names of the colours that the robot can tell apart.
colors:
  black: [jet, ebony]
  gray: [silver, charcoal, taupe]
  white: [ivory, cream]
  beige: [tan, khaki]
  red: [maroon, burgundy, crimson, scarlet]
  orange: [amber]
  yellow: [gold, golden, mustard]
  green: [olive, lime]
  blue: [navy, cyan, turquoise, teal]
  purple: [violet, lilac, lavender]
  pink: [magenta]
  brown: [chocolate, bronze]

# What serves a need, by a pattern in the question. The first that fits is taken.
needs:
  dry.* (hand|face|hair|myself|body)|hand.* dry: towel
  (dry|wet).* cloth|cloth.* (dry|wet): dryer
  wash.* cloth|laundry|dirty cloth: washing machine
  (wash|clean).* (hand|dish|face|plate)|brush.* teeth|thirsty|(get|drink|fill).* water: sink
  bathe|(take|have) a (shower|bath)|wash myself: shower
  cool (myself|down|off|the room)|too (hot|warm)|(is|am|really|very|getting|feel\w*) (hot|warm)|temperature: fan
  warm (myself|up the room|the room)|(am|feel\w*|too|is) cold|stay warm|warm up$: radiator
  fresh air|ventilat|outside|weather|sunlight: window
  (re)?heat|warm up|defrost: microwave
  (keep|store|put).* (cold|cool|fresh|fruit|milk|food|vegetable|leftover|apple)|hungry|to (eat|drink)|chill: refrigerator
  \b(cook(ing)?|bak(e|ing)|boil(ing)?|fry(ing)?)\b: stove
  coffee(?! table)|caffeine: coffee machine
  \b(nap|sleep|tired|rest|lie down)\b: bed
  watch|movie|entertain|news|project|presentation: television
  \b(sit|seat|relax|to read)\b: chair
  throw|dispose|discard|recycl|get rid|garbage|trash|rubbish: trash can
  (the|what) time\b: clock
  \b(call|911)\b: telephone
  (too|is) dark|brighten|(more|better|some) light|light (up|the)|illuminat: lamp
  (see|check|look at).* (myself|face|hair|outfit)|how i look|makeup: mirror
  (store|keep|put).* book: bookshelf
  (store|keep|put|hang).* (cloth|garment|coat|jacket|shirt|sock|hat|luggage|suitcase): wardrobe
  (store|keep|put).* shoe: shoe rack
  workout|work out|exercise: exercise bike
  calculat: calculator
  cut.* paper: scissors
  \b(chop|slice|salad)\b: knife
  daytime|night ?time|raining|sunny: window
  research|recipe: book
  \bprint\b|photocop|make a (\w+ )?copy: printer
  \bdraw\b|diagram|brainstorm: whiteboard
  \b(note|write)\b: pen
  \b(study|work|homework)\b: desk
  \b(dinner|lunch|breakfast|eat|dine)\b: dining table
  \bcharge\b|plug in: power outlet
  \bfire\b: fire extinguisher
  carry: backpack
  (clean|sweep).* (floor|room|carpet): vacuum cleaner
  wipe|spill|nose: tissue
  \breach\b: stool
  music|listen: speaker
  where .*(store|keep|put|place)\b: shelf
  privacy|block.* (light|sun): curtain
