import unittest

from hello import page


class PageTest(unittest.TestCase):
    def test_names_its_host(self):
        self.assertIn("<code>box-1</code>", page("box-1"))

    def test_escapes_the_name(self):
        self.assertIn("&lt;script&gt;", page("<script>"))
