"""From camera frames to clouds, keyframes and detections."""
