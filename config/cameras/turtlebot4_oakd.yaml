# Settings for a TurtleBot 4's OAK-D. As delivered it gives no depth, and a 250x250 crop of colour.
# Use it on the robot: ros2 launch turtlebot4_bringup oakd.launch.py params_file:=THIS_FILE
/oakd:
  ros__parameters:
    camera:
      i_pipeline_type: RGBD
      i_nn_type: none
      i_enable_imu: false
    rgb:
      i_resolution: "1080P"
      i_fps: 10.0  # More only fills the Wi-Fi, and makes frames late.
      i_publish_topic: false
      i_enable_preview: true
      i_preview_width: 640  # The sensor's own shape, so that the whole view is kept.
      i_preview_height: 360
    left:
      i_fps: 10.0
    right:
      i_fps: 10.0
    stereo:
      i_align_depth: true
      i_width: 640
      i_height: 360
