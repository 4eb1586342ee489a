<?xml version="1.0"?>
<package format="3">
  <name>irobot_create_msgs</name>
  <version>0.1.0</version>
  <description>The fields of a Create 3 base that eqa_nav reads, built only where ROS comes from wheels.</description>
  <maintainer email="maintainers@eqa-nav.example">eqa_nav maintainers</maintainer>
  <license>Apache-2.0</license>
  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <depend>action_msgs</depend>
  <depend>std_msgs</depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
