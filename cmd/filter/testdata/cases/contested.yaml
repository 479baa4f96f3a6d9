on_contested: drop
