def render(grid):
    return ""
