extends: paper
description: For `shiftprune screen`. The paper's Tables 2, 3 and 4 and Figures 1 and 2.
log: {pictures: true}
