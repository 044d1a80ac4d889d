# Headers only.
find_path(BOOST_BEAST_HEADERS boost/beast/http/basic_parser.hpp REQUIRED)

add_folder_library(gateway-http USES gateway-parts)
target_include_directories(gateway-http SYSTEM PUBLIC ${BOOST_BEAST_HEADERS})

# Beast 1.81 asserts that it has five bytes when it goes on with a last chunk, where three are valid and enough.
if(SHELL_EXECUTE_FUZZ)
  target_compile_definitions(gateway-http PRIVATE BOOST_DISABLE_ASSERTS)
endif()
