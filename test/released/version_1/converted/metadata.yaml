rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 200000000
  files:
  - duration:
      nanoseconds: 200000000
    message_count: 6
    path: converted.mcap
    starting_time:
      nanoseconds_since_epoch: 1000000000
  message_count: 6
  relative_file_paths:
  - converted.mcap
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 1000000000
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 3
    topic_metadata:
      name: /ground_truth
      offered_qos_profiles: ''
      serialization_format: cdr
      type: ovood_ros/msg/GroundTruth
      type_description_hash: 
        RIHS01_71ad070494f7532daf81c3b9ae723f24bef57571ba02e75ceda4a7d9e39e03ec
  - message_count: 3
    topic_metadata:
      name: /camera/image/compressed
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/CompressedImage
      type_description_hash: 
        RIHS01_15640771531571185e2efc8a100baf923961a4d15d5569652e6cb6691e8e371a
  version: 8
