std_msgs/Header header
bool dock_visible
bool is_docked
