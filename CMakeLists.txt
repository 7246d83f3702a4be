cmake_minimum_required(VERSION 3.20)
project(ovood_ros)

foreach(dependency ament_cmake ament_cmake_python rosidl_default_generators std_msgs vision_msgs)
  find_package(${dependency} REQUIRED)
endforeach()

file(GLOB messages CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${messages} DEPENDENCIES std_msgs vision_msgs)
# CMake refuses to export NumPy's include folder from a venv inside the sources; nobody needs it.
set_property(TARGET ${PROJECT_NAME}__rosidl_generator_py PROPERTY INTERFACE_INCLUDE_DIRECTORIES "")

# rosidl has already made the Python package ovood_ros, so the sources are laid over it.
ament_get_python_install_dir(python_dir)
install(DIRECTORY ovood_ros bag_tools DESTINATION ${python_dir} PATTERN __pycache__ EXCLUDE)
install(DIRECTORY config/ DESTINATION ${python_dir}/ovood_ros/presets)
install(DIRECTORY msg/ DESTINATION ${python_dir}/ovood_ros/interfaces)
install(DIRECTORY launch config DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)
install(FILES ovood_ros/node/shared_memory.xml DESTINATION share/${PROJECT_NAME})

# The programs name the Python that has torch, so that a shell needs only the workspace sourced.
# It is -DOVOOD_PYTHON if given, else that of the last venv that was active during a build.
if(DEFINED ENV{VIRTUAL_ENV})
  set(OVOOD_VENV_PYTHON "$ENV{VIRTUAL_ENV}/bin/python3" CACHE INTERNAL "")
endif()
set(pythons ${OVOOD_PYTHON} ${OVOOD_VENV_PYTHON} ${Python3_EXECUTABLE})
list(GET pythons 0 python)
foreach(program detector_node ovood)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS scripts/${program})
  file(READ scripts/${program} text)
  string(REPLACE "/usr/bin/env python3" "${python}" text "${text}")
  file(GENERATE OUTPUT programs/${program} CONTENT "${text}" FILE_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  install(PROGRAMS ${PROJECT_BINARY_DIR}/programs/${program} DESTINATION lib/${PROJECT_NAME})
endforeach()
install(PROGRAMS ${PROJECT_BINARY_DIR}/programs/ovood DESTINATION bin)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
