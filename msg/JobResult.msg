# An answer and its evidence image.
Answer answer
sensor_msgs/Image evidence
