# With ROS from wheels only Python uses the messages, so the C++ generators are skipped.
if(PYTHON_ONLY_INTERFACES)
  list(FILTER AMENT_EXTENSIONS_rosidl_generate_idl_interfaces EXCLUDE REGEX "^[a-z_]*_cpp:")
endif()
