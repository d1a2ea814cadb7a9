"""Learn XOR with TensorFlow 1, and draw what the network learned."""

import numpy as np
import scipy.misc
import tensorflow as tf

CORNERS = [[0, 0], [0, 1], [1, 0], [1, 1]]
XOR = [[0], [1], [1], [0]]

tf.set_random_seed(1)
points = tf.placeholder(tf.float32, [None, 2])
hidden = tf.contrib.layers.fully_connected(points, 8, tf.tanh)
answer = tf.contrib.layers.fully_connected(hidden, 1, tf.sigmoid)
step = tf.train.AdamOptimizer(0.1).minimize(tf.losses.log_loss(XOR, answer))

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(200):
        session.run(step, {points: CORNERS})
    print("XOR:", [round(float(value)) for value in session.run(answer, {points: CORNERS})])
    square = np.mgrid[0:1:64j, 0:1:64j].reshape(2, -1).T
    scipy.misc.imsave("xor.png", session.run(answer, {points: square}).reshape(64, 64))
