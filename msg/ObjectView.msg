int32 view       # view ID for the GetView service
float64[] box    # left, top, right, bottom, as fractions of the image
float64 quality  # 1 when the object is large in the image and not truncated
float64 age      # seconds since the view was captured
