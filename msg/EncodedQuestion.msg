# A job's question, as a learned navigator's LSTM encodes it.
string job_id
sensor_msgs/Image encoding  # 32FC1, one row
