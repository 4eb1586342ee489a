std_msgs/Header header
SceneObject[] objects
Room[] rooms
