# Joins the page's files into html_page.inc. The scripts are plain JavaScript, so the build needs no tool for them.
# They share one scope, and each may use at its top level only what comes before it.
set(page_scripts dom words model route tables findings plots map_groups map part_views list_views search live main)
list(TRANSFORM page_scripts REPLACE .+ ${CMAKE_CURRENT_LIST_DIR}/\\0.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
             ${page_scripts} ${CMAKE_CURRENT_LIST_DIR}/page.css ${CMAKE_CURRENT_LIST_DIR}/page.html)

set(page_script "")
foreach(script ${page_scripts})
  file(READ ${script} text)
  string(APPEND page_script "${text}")
endforeach()
file(READ ${CMAKE_CURRENT_LIST_DIR}/page.css page_style)
file(READ ${CMAKE_CURRENT_LIST_DIR}/page.html page)
string(CONFIGURE "${page}" page @ONLY)
file(CONFIGURE OUTPUT html_page.inc CONTENT [[R"page(@page@)page"]] @ONLY)
