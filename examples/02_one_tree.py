"""One tree and its θ: every random choice that it made.

A member is a function of the data and of its θ, which decides the rows that it draws and the
candidate features of each node. Nothing else is random.

Notice that a node takes the best of its own three candidates, not the best of all nine features,
and that θ alone is enough to grow the member again.
"""

import matplotlib.pyplot as plt

from ensembles import RandomForestClassifier, Theta, datasets, plot

X, y = datasets.load_breast_cancer()
names = "thickness size shape adhesion epithelial nuclei chromatin nucleoli mitoses"
table = dict(zip(names.split(), X.T, strict=True))

theta = Theta(0)
member = RandomForestClassifier(10, theta=theta).fit(table, y)[3]
print(member.explain(table, y, max_depth=2))

alone = RandomForestClassifier(1, theta=[theta[3]]).fit(table, y)[0]
print("\ngrown alone, it is the same tree:", alone.fingerprint() == member.fingerprint())

plot.tree(member, max_depth=3).set_title("The top of member 3 of a random forest on Breast Cancer")
plt.savefig("02_one_tree.png", dpi=150)
