import tensorflow as tf

config = tf.estimator.RunConfig()
