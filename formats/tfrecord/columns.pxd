from fixdata.formats.tfrecord.example cimport Parser
