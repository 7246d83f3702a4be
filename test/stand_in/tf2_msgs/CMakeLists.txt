cmake_minimum_required(VERSION 3.20)
project(tf2_msgs)

foreach(dependency ament_cmake rosidl_default_generators std_msgs geometry_msgs)
  find_package(${dependency} REQUIRED)
endforeach()

file(GLOB messages CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${messages} DEPENDENCIES std_msgs geometry_msgs)
ament_export_dependencies(rosidl_default_runtime)
ament_package()
