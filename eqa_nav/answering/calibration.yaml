# Slope and offset of the log odds, by kind of answer. Made by `eqa-nav train confidence`.
absent: [0.61, -0.3]
color: [0.64, 2.88]
compare: [0.33, 1.73]
count: [0.54, 0.4]
exists: [1.16, 2.31]
location: [0.69, 1.82]
neighbor: [1.06, 2.21]
support: [0.59, 1.13]
