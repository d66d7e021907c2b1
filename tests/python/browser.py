"""Debian's Chromium, without a window, and with no way to reach anything but loopback."""

import os
import shutil
from contextlib import contextmanager

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait
from serving import PATIENCE

FLAGS = [
    "--headless",
    "--no-sandbox",  # which does not start as root, or in most containers
    "--disable-gpu",
    "--window-size=1280,1000",
    "--remote-debugging-pipe",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-crash-reporter",
    "--disable-extensions",
    "--disable-sync",
]


class Browser(webdriver.Chrome):
    def all(self, selector):
        return self.find_elements(By.CSS_SELECTOR, selector)

    def until(self, condition):
        wait = WebDriverWait(self, PATIENCE, 0.02, [StaleElementReferenceException])
        return wait.until(lambda _: condition())

    def one(self, selector):
        """The first match, once there is one."""
        return self.until(lambda: self.all(selector))[0]

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.execute_script(script, selector)


@contextmanager
def chromium():
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    assert program, "install chromium"
    assert driver, "install chromium-driver"
    # With both paths given, Selenium's manager never runs. Were it to, it would fetch nothing.
    os.environ.update(SE_OFFLINE="true", SE_AVOID_STATS="true")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in FLAGS:
        options.add_argument(flag)
    with Browser(options, webdriver.ChromeService(driver)) as browser:
        yield browser
