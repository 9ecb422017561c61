"""TFRecord files and the protobuf messages in them.

Reference: TensorFlow's record_reader.cc, example.proto, feature.proto and event.proto.
"""
