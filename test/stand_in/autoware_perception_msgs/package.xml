<?xml version="1.0"?>
<package format="3">
  <name>autoware_perception_msgs</name>
  <version>0.0.0</version>
  <description>
    Stands in for autoware_perception_msgs in tests, with the same fields.
    colcon does not look inside another package, so users' builds never see it.
  </description>
  <maintainer email="maintainers@example.org">ovood_ros maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <depend>geometry_msgs</depend>
  <depend>std_msgs</depend>
  <exec_depend>rosidl_default_runtime</exec_depend>

  <member_of_group>rosidl_interface_packages</member_of_group>
  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
