animal: [dog, cow]
cargo: [box]
