"""What a person does on many pages."""


def sign_in(page, site, token, path="/dashboard"):
    page.goto(f"{site.url}{path}")
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


def row(page, group, text):
    return page.locator(f"{group} article", has_text=text)


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def follow(within, name):
    within.get_by_role("link", name=name, exact=True).click()


def go_back_from(page, address):
    """A click returns while its page is still on the way, and Chromium cannot go back during that time."""
    page.wait_for_url(f"**{address}*")
    page.go_back()
