def press(console, name):
    """Use a button by keyboard: one in the dialog, while a dialog is open."""
    reachable = console.page.locator("dialog button, body:not(:has(dialog)) button")
    console.tab_to(console.page.get_by_role("button", name=name).and_(reachable)).press("Enter")
