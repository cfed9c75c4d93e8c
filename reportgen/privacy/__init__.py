"""The one gate between the user's rows and the results. It shows only what it has reason to think is safe."""
