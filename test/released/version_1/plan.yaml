version: 1
preset: default
prompts: [dog, sky]
weights: [0.6]
