string label
float64 confidence
float64[] matches       # the probability that it is each of Scene.things
float64[] position      # the center of its axis-aligned box, in map
float64[] extent        # the box's side lengths, m
float64[] color_chances # probabilities, in the order of the colors in perception/color_naming.py
float64[] room_chances  # probabilities, in the order of the rooms in household.yaml
ObjectView[] views      # best first
