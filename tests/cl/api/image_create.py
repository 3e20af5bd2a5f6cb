"""Creating images."""

from piglit_cl.api import CL, ApiTest, rules
from piglit_cl.testing.images.image_types import IMAGE_2D, IMAGE_3D

from . import _image as images
from . import _image_creation as creation
from . import _image_views as views

plain = ApiTest("clCreateImage")
with_properties = ApiTest("clCreateImageWithProperties")
by_dimension = ApiTest("clCreateImage2D and clCreateImage3D")


def add_all_rules(test):
    creation.add_general_rules(test, test.name, IMAGE_2D)
    creation.add_descriptor_rules(test, test.name)
    for image_type in images.STANDALONE_TYPES:
        creation.add_size_rules(test, test.name, image_type)
    views.add_buffer_rules(test, test.name)
    views.add_view_rules(test, test.name)


add_all_rules(plain)
add_all_rules(with_properties)

valid = creation.make_creation_call("clCreateImageWithProperties", IMAGE_2D)
with_properties.refuses(valid, CL.INVALID_PROPERTY, "an unknown property", properties=[rules.INVALID_ENUM, 1, 0])


@with_properties.case("keeps an empty list of properties")
def check_empty_properties(cl):
    image = cl.clCreateImageWithProperties(**valid.make_arguments(cl), properties=[0])
    cl.check_equal(cl.get(image, "CL_MEM_PROPERTIES"), [0], "CL_MEM_PROPERTIES")


@with_properties.case("keeps no properties for NULL")
def check_null_properties(cl):
    image = cl.clCreateImageWithProperties(**valid.make_arguments(cl))
    cl.check_equal(len(cl.get(image, "CL_MEM_PROPERTIES")), 0, "the length of CL_MEM_PROPERTIES")


for entry_point, image_type in (("clCreateImage2D", IMAGE_2D), ("clCreateImage3D", IMAGE_3D)):
    creation.add_general_rules(by_dimension, entry_point, image_type)
    creation.add_size_rules(by_dimension, entry_point, image_type)
single_slice = creation.make_creation_call("clCreateImage3D", IMAGE_3D, depth=1)
by_dimension.refuses(single_slice, CL.INVALID_IMAGE_SIZE, "a depth of 1")
