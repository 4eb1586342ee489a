# Shades of each everyday colour, in sRGB.
shades:
  red: [[190, 30, 36], [170, 26, 30], [205, 42, 40]]
  orange: [[238, 122, 28], [245, 135, 35], [230, 112, 24]]
  yellow: [[240, 208, 44], [245, 220, 70], [232, 200, 36]]
  green: [[52, 132, 62], [44, 108, 56], [98, 160, 76]]
  blue: [[42, 88, 180], [38, 66, 138], [84, 142, 210]]
  purple: [[112, 54, 158], [96, 46, 132], [136, 82, 182]]
  pink: [[244, 146, 182], [240, 116, 168], [246, 168, 196]]
  brown: [[116, 74, 44], [94, 60, 38], [136, 92, 56]]
  black: [[26, 26, 28], [32, 31, 31], [20, 21, 23]]
  white: [[246, 246, 244], [248, 247, 242], [242, 244, 246]]
  gray: [[130, 131, 133], [112, 114, 117], [146, 146, 146]]
# How often each colour is chosen for a kind of thing. A colour that is not listed has weight 1.
palettes:
  any: {}
  fabric: {gray: 2, blue: 2, green: 1.5, red: 1.5, brown: 1.5}
  wood: {brown: 5, white: 4, black: 3, gray: 2, blue: 1.5, green: 1.5, orange: 0.5, purple: 0.4, pink: 0.4}
  appliance: {white: 4, gray: 4, black: 4, red: 2, blue: 1.5, orange: 0.5, brown: 0, purple: 0, pink: 0.4}
