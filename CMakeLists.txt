cmake_minimum_required(VERSION 3.20)
project(eqa_nav)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
set(message_packages builtin_interfaces geometry_msgs nav_msgs sensor_msgs std_msgs)
foreach(package ${message_packages})
  find_package(${package} REQUIRED)
endforeach()

file(GLOB interfaces RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS
  msg/*.msg srv/*.srv action/*.action)
include(bootstrap/python_only.cmake)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES ${message_packages})

# CMake will not export an include folder inside the source tree, which is where .venv's NumPy is.
set(bindings ${PROJECT_NAME}__rosidl_generator_py)
get_target_property(exported_includes ${bindings} INTERFACE_INCLUDE_DIRECTORIES)
if(exported_includes)
  list(FILTER exported_includes EXCLUDE REGEX "/\\.venv/")
  set_property(TARGET ${bindings} PROPERTY INTERFACE_INCLUDE_DIRECTORIES ${exported_includes})
endif()

# The generator already owns the Python package of this name, so the code is copied in beside it.
ament_get_python_install_dir(python_folder)
install(DIRECTORY eqa_nav sim_bridge eqa_lab DESTINATION ${python_folder}
  PATTERN __pycache__ EXCLUDE)
install(DIRECTORY config DESTINATION ${python_folder}/${PROJECT_NAME})
install(DIRECTORY launch config DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)
file(GLOB nodes CONFIGURE_DEPENDS nodes/*.py)
install(PROGRAMS ${nodes} DESTINATION lib/${PROJECT_NAME})

# Launch files start the nodes with the interpreter that ./run prepares in the checkout.
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/interpreter "${CMAKE_CURRENT_SOURCE_DIR}/.venv/bin/python")
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/interpreter DESTINATION share/${PROJECT_NAME})

ament_export_dependencies(rosidl_default_runtime)
ament_package()
