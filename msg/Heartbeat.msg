# A node's periodic liveness message. A changed instance means that the node has restarted.
string node
string instance
string fault  # what the node is waiting for, or empty
